// Small functions of many kinds, which releases and options treat differently.
#include <string.h>
#include <stdlib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
void ext(void); void use(long); int get(void); void usep(void*);
struct P{int x,y; long z; char n[8]; struct P*next;};
int mx(int a,int b){return a>b?a:b;}
unsigned mn(unsigned a){return a<10?a:10;}
int clampi(int a){return a<0?0:a>255?255:a;}
int ab(int a){return a<0?-a:a;}
int fld(struct P*p,int i){return p[i].y+p->next->n[i];}
long len(struct P*p){long n=0;while(p){n++;p=p->next;}return n;}
void cp(struct P*a,struct P*b){*a=*b;}
void zero(int*a,int n){for(int i=0;i<n;i++)a[i]=0;}
int sum(int*a,int n){int s=0;for(int i=0;i<n;i++)s+=a[i];return s;}
float fsum(float*a,int n){float s=0;for(int i=0;i<n;i++)s+=a[i];return s;}
void axpy(float*a,float*b,float k,int n){for(int i=0;i<n;i++)a[i]+=k*b[i];}
int sw(int x){switch(x){case 0:return 4;case 1:return 9;case 2:return 1;case 3:return 7;default:return 0;}}
void sw2(int x){switch(x){case 1:ext();break;case 5:use(1);break;case 9:use(2);}}
bool both(bool a,bool b){return a&&!b;}
bool ldb(bool*a){return !*a;}
int rng(int c){return c>='a'&&c<='z';}
unsigned rot(unsigned x,int n){return x<<n|x>>(32-n);}
unsigned bs(unsigned x){return x>>24|(x>>8&0xff00)|(x<<8&0xff0000)|x<<24;}
unsigned ld4(unsigned char*p){return p[0]|p[1]<<8|p[2]<<16|(unsigned)p[3]<<24;}
int pc(unsigned x){int n=0;while(x){x&=x-1;n++;}return n;}
int alias(int*a,float*b){*a=1;*b=2;return *a;}
void hoist(int*a,long*n){for(long i=0;i<*n;i++)a[i]=i*3;}
double sq(double x){return sqrt(x)+1;}
int fact(int n){return n<2?1:n*fact(n-1);}
int chk(unsigned i,unsigned n,int*a){if(i<n){if(i>=n+0u)ext();if(i+1>n)ext();return a[i];}return 0;}
int ce(int a,int b,int c){if(a<b&&b<c){if(a<c)return 1;ext();}return 0;}
static int helper(int a,int unused,int*p){use(a);use(*p);use(a*3);return a+*p;}
int caller(int a,int*p){return helper(a,1,p)+helper(a+1,2,p);}
__attribute__((noinline)) static int nh(int u,int a,int*p){return a*7+*p;}
int cnh(int a,int*p){return nh(a,a+1,p)+nh(3,a,p);}
void buf(void){char b[32];memset(b,0,32);usep(b);}
size_t sl(const char*s){size_t n=0;while(s[n])n++;return n;}
int find(int*a,int n,int k){for(int i=0;i<n;i++)if(a[i]==k)return i;return -1;}
int m2(int a[][8],int i,int j){return a[i][j]+a[i][j+1];}
int g[10]; int gl(int i){return g[i]+g[3];}
int dv(int a){return a/8+a%8;}
int sgn(int a){return (a>0)-(a<0);}
int cmp3(int a,int b){return a<b?-1:a>b;}
void swp(int*a,int*b){int t=*a;*a=*b;*b=t;}
void add4(int*restrict a,int*b){a[0]+=b[0];a[1]+=b[1];a[2]+=b[2];a[3]+=b[3];}
int nul(int*p){int v=*p;if(!p)return 0;return v;}
int ovf(int a){return a+1>a;}
uint8_t sat(uint8_t a,uint8_t b){int s=a+b;return s>255?255:s;}
void *al(int n){int*p=malloc(n*4);if(p)memset(p,0,n*4);return p;}
int tri(int n){int s=0;for(int i=0;i<n;i++)s+=i;return s;}
void uns(int*a,int n,int f){for(int i=0;i<n;i++){if(f)ext();else use(a[i]);}}
int seq(char*s){return strcmp(s,"ab")==0;}
const char*nm(int x){return x?"yes":"no";}
void cnt(int n){for(int i=0;i<n;i++)use(i);}
long idx(long*a,unsigned i){return a[i&15]*2+1;}
